task: sage_kk_8ppl
class: !function eval_harness.tasks.task.PassAtKTask
