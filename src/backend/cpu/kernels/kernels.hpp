// The kernels of the operators that do not hold their own body. Each submits one or more stages.
//
// The files in this directory are compiled once for each instruction set, into the namespace
// FABIA_ISA. They must not instantiate anything from the standard library: see core/inline.hpp.
#pragma once

#include "backend/cpu/stage_runner.hpp"
#include "backend/operators/operators.hpp"

namespace fabia::cpu::FABIA_ISA {

void submit(StageRunner& runner, const IndexBits& op);
void submit(StageRunner& runner, const GatherBatch& op);
void submit(StageRunner& runner, const GatherRows& op);
void submit(StageRunner& runner, const SampleLayer& op);
void submit(StageRunner& runner, const ScoreLayer& op);
void submit(StageRunner& runner, const UpdateLayer& op);
void submit(StageRunner& runner, const ComputeBernoulliFlipScores& op);
void submit(StageRunner& runner, const ComputeMultinomialFlipScores& op);
void submit(StageRunner& runner, const ComputeShrinkage& op);
void submit(StageRunner& runner, const PredictBaseline& op);
void submit(StageRunner& runner, const ComputeLearningSignals& op);
void submit(StageRunner& runner, const TrainBaseline& op);
void submit(StageRunner& runner, const FinishStep& op);
void submit(StageRunner& runner, const ReducePartialSums& op);
void submit(StageRunner& runner, const SummarizeSamples& op);
void submit(StageRunner& runner, const MultiplyCounts& op);
void submit(StageRunner& runner, const UpdateFromCounts& op);
void submit(StageRunner& runner, const ScoreCounts& op);
void submit(StageRunner& runner, const Multiply& op);
void submit(StageRunner& runner, const MultiplyTransposed& op);
void submit(StageRunner& runner, const Transpose& op);
void submit(StageRunner& runner, const GatherSubmatrix& op);
void submit(StageRunner& runner, const FoldInputs& op);

}  // namespace fabia::cpu::FABIA_ISA
