task: sage_file
class: !function eval_harness.tasks.task.PassAtKTask
