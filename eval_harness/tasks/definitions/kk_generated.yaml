group: sage_kk_generated
include: _macro_average.yaml
task:
  - sage_kk_generated_2ppl
  - sage_kk_generated_3ppl
  - sage_kk_generated_4ppl
  - sage_kk_generated_5ppl
  - sage_kk_generated_6ppl
  - sage_kk_generated_7ppl
  - sage_kk_generated_8ppl
