task: sage_strategyqa
class: !function eval_harness.tasks.task.PassAtKTask
