group: sage_paper
task:
  - sage_aime
  - sage_amc23
  - sage_math500
