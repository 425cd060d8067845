#pragma once

#include "mutator/dice.h"
#include "mutator/message.h"

// Edits of a model's tensors that keep their shapes, data and declarations in step. An initializer
// that is also declared as an input is the input's default, so a model carries its own inputs.
namespace ferrule::fuzz {

void change_element(Field& model, Dice& dice);
void change_shape(Field& model, Dice& dice);

/// Makes one size another in every tensor, which gets past the checks that sizes agree.
void change_size_throughout(Field& model, Dice& dice);

void change_element_type(Field& model, Dice& dice);

/// Makes an initializer a constant, or an input of which more or less is known at load.
void change_declaration(Field& model, Dice& dice);

}  // namespace ferrule::fuzz
