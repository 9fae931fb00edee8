task: sage_kk_generated_4ppl
class: !function eval_harness.tasks.task.PassAtKTask
