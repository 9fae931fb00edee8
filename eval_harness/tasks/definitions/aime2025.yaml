task: sage_aime2025
class: !function eval_harness.tasks.task.PassAtKTask
