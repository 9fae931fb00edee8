task: sage_olympiadbench
class: !function eval_harness.tasks.task.PassAtKTask
