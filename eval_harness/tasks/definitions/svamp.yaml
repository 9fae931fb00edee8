task: sage_svamp
class: !function eval_harness.tasks.task.PassAtKTask
