// One step of a linear recurrence, y = factor * y + term, in the 128 bits that a running scan
// takes.
#pragma once

#include "headrace/compute/row/value.hpp"

namespace headrace::row {

struct RecurrenceStep {
  f64 factor;
  f64 term;
};

template <class Packed>
HR_DEVICE Value<Packed> recurrence_step(Value<f64> factor, Value<f64> term) {
  return {bit_cast<Packed>(RecurrenceStep{factor.value, term.value}), factor.valid && term.valid};
}

// What the steps so far make of 0.
template <class Float>
HR_DEVICE Value<Float> recurrence_value(Value<i128> steps) {
  return {bit_cast<RecurrenceStep>(steps.value).term, steps.valid};
}

}  // namespace headrace::row
