// Operator categories, and the type list through which a backend dispatches on an operator's type.
#pragma once

#include <type_traits>

#include "backend/memory_access.hpp"

namespace fabia {

/// The loop that a backend supplies for an operator that holds its own body. See operators.hpp.
enum class OperatorCategory { kElementwise, kRowReduction, kScalar };

template <class Operator>
concept ElementwiseOperator = Operator::kCategory == OperatorCategory::kElementwise;
template <class Operator>
concept RowReductionOperator = Operator::kCategory == OperatorCategory::kRowReduction;
template <class Operator>
concept ScalarOperator = Operator::kCategory == OperatorCategory::kScalar;

/// A non-owning reference to an operator, tagged with the index of its type in an `OperatorList`.
struct OperatorRef {
  int type_index;
  const void* op;
};

template <class... Operators>
struct OperatorList {
  template <class Operator>
  static OperatorRef make_ref(const Operator& op) {
    static_assert((std::is_same_v<Operator, Operators> + ...) == 1,
                  "an operator must be registered exactly once");
    int type_index = 0;
    static_cast<void>(((std::is_same_v<Operator, Operators> || (++type_index, false)) || ...));
    return {type_index, &op};
  }

  /// Calls `visitor` with the operator as its own type.
  template <class Visitor>
  [[gnu::always_inline]] static void visit(OperatorRef ref, Visitor visitor) {
    int type_index = 0;
    ((type_index++ == ref.type_index ? visitor(*static_cast<const Operators*>(ref.op)) : void()),
     ...);
  }

  /// Concatenation, for use in `decltype`.
  template <class... Others>
  OperatorList<Operators..., Others...> operator+(OperatorList<Others...>) const;
};

}  // namespace fabia
