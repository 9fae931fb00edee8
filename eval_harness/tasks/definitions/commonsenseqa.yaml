task: sage_commonsenseqa
class: !function eval_harness.tasks.task.PassAtKTask
