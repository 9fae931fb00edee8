task: sage_amc23
class: !function eval_harness.tasks.task.PassAtKTask
