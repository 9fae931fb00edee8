task: sage_kk_3ppl
class: !function eval_harness.tasks.task.PassAtKTask
