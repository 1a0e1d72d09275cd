// The kernels of the operators that do not hold their own body. Each adds launches to a plan.
#pragma once

#include "backend/cuda/launch_plan.hpp"
#include "backend/operators/operators.hpp"

namespace fabia::cuda {

void submit(LaunchPlan& plan, const IndexBits& op);
void submit(LaunchPlan& plan, const GatherBatch& op);
void submit(LaunchPlan& plan, const GatherRows& op);
void submit(LaunchPlan& plan, const SampleLayer& op);
void submit(LaunchPlan& plan, const ScoreLayer& op);
void submit(LaunchPlan& plan, const UpdateLayer& op);
void submit(LaunchPlan& plan, const ComputeBernoulliFlipScores& op);
void submit(LaunchPlan& plan, const ComputeMultinomialFlipScores& op);
void submit(LaunchPlan& plan, const ComputeShrinkage& op);
void submit(LaunchPlan& plan, const PredictBaseline& op);
void submit(LaunchPlan& plan, const ComputeLearningSignals& op);
void submit(LaunchPlan& plan, const TrainBaseline& op);
void submit(LaunchPlan& plan, const FinishStep& op);
void submit(LaunchPlan& plan, const ReducePartialSums& op);
void submit(LaunchPlan& plan, const SummarizeSamples& op);
void submit(LaunchPlan& plan, const MultiplyCounts& op);
void submit(LaunchPlan& plan, const UpdateFromCounts& op);
void submit(LaunchPlan& plan, const ScoreCounts& op);
void submit(LaunchPlan& plan, const Multiply& op);
void submit(LaunchPlan& plan, const MultiplyTransposed& op);
void submit(LaunchPlan& plan, const Transpose& op);
void submit(LaunchPlan& plan, const GatherSubmatrix& op);
void submit(LaunchPlan& plan, const FoldInputs& op);

/// Adds any operator, with or without its own body.
void submit_operator(LaunchPlan& plan, OperatorRef ref);

}  // namespace fabia::cuda
