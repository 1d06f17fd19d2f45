"""Pure arithmetic on arrays: counting, training, calibrating and deciding."""
