task: sage_math500
class: !function eval_harness.tasks.task.PassAtKTask
