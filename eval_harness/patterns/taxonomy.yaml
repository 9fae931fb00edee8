patterns:
  - name: constraint_setup
    group: strategy
    definition: Introduces a symbol for an unknown quantity and turns the problem's conditions into equations or inequalities in it.
    rules:
      - says: \bset(ting)? up (an?|the|two) (following )?(equation|inequalit|system)
  - name: structural_reasoning
    group: strategy
    definition: Argues from symmetry, parity, an invariant, periodicity, a bijection, a colouring or the pigeonhole principle.
    rules:
      - says: \b(by symmetry|without loss of generality|parity|invariant|bijection|pigeonhole)
  - name: proof_by_contradiction
    group: strategy
    definition: Assumes something in order to refute it, and derives an impossibility.
    rules:
      - says: \b(suppose|assume)\b
        then: \bcontradict
  - name: case_analysis
    group: strategy
    definition: Splits the possibilities into two or more cases and works through each.
    rules:
      - says: \bcase 1\b|\b(two|three|four) cases
  - name: induction
    group: strategy
    definition: Proves a claim by mathematical induction.
    rules:
      - says: \bby induction|inducti(on|ve) (hypothesis|step)
  - name: enumeration
    group: strategy
    definition: Lists or tries concrete candidates one by one.
    rules:
      - says: \blist (all|out)\b|\btry small
  - name: working_backwards
    group: strategy
    definition: Starts from the goal or the final state and undoes the steps.
    rules:
      - says: \bwork(ing)? backwards?
  - name: verification
    group: behaviour
    definition: Checks a result or a step already reached.
    rules:
      - says: \b(verify|double.check|let me check)
  - name: backtracking
    group: behaviour
    definition: Leaves an approach, or tries another.
    rules:
      - says: \b(alternatively|another approach)
  - name: subgoal_setting
    group: behaviour
    definition: Names an intermediate goal before working on it.
    rules:
      - says: \bfirst,? (i|we) (need to|will|must)
