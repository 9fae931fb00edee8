task: sage_kk_generated_5ppl
class: !function eval_harness.tasks.task.PassAtKTask
