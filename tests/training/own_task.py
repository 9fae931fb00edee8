from dataclasses import replace

from sage_ext.study import routes


def short_routes(development):
    return replace(routes.task(development), pretraining_steps=100)
