"""Problems, prompts and the lm-eval tasks built on them."""
