task: sage_minerva
class: !function eval_harness.tasks.task.PassAtKTask
