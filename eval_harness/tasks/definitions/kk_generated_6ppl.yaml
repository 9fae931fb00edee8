task: sage_kk_generated_6ppl
class: !function eval_harness.tasks.task.PassAtKTask
