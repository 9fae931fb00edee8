task: sage_gsm8k
class: !function eval_harness.tasks.task.PassAtKTask
