task: sage_aime2024
class: !function eval_harness.tasks.task.PassAtKTask
