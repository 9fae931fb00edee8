task: sage_kk_generated_3ppl
class: !function eval_harness.tasks.task.PassAtKTask
