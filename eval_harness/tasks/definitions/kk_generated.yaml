group: sage_kk_generated
task:
  - sage_kk_generated_2ppl
  - sage_kk_generated_3ppl
  - sage_kk_generated_4ppl
  - sage_kk_generated_5ppl
  - sage_kk_generated_6ppl
  - sage_kk_generated_7ppl
  - sage_kk_generated_8ppl
