"""A fixed batch: four prompts of unequal lengths, and four responses with a reward for each."""

import random

WORDS = ["<pad>", "<eos>", *"abcdefghijklmn"]
PROMPTS = ["a b c", "a b d e", "f", "g h i j k"]
REWARDS = [[1, 0, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]
ROLLOUTS = 4


def sample(prompt, number):
    """The prompt's tokens, the response's, and the reward."""
    rng = random.Random(f"{prompt} {number}")
    response = [rng.randrange(2, len(WORDS)) for _ in range(rng.randint(1, 7))]
    return [WORDS.index(word) for word in prompt.split()], [*response, 1], REWARDS[PROMPTS.index(prompt)][number]


def has_even_length(gold, response):
    return len(response.split()) % 2 == 0
