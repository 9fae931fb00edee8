def reward_func(queries, prompts, labels):
    raise ConnectionError("the judge is away")
