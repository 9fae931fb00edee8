# The built-in taxonomy. Copy it, edit it and pass it as --taxonomy; docs/patterns.md describes the format.
# Rules are RE2 expressions, matched against one sentence at a time and ignoring case. Each line is an alternative.

terms:
  lets: \blet(['’]s| us| me)
  we_will: |
    <lets>
    \b(we|i)(['’]ll| will| shall| can| could| should| must| need to| have to| want to)
  opening: ^[^a-z]*((but|so|and|now|well|hmm+|wait|okay|oh|or|then|actually|next|first|however|finally)\W+)*
  math: \$|\\\( ?
  symbol: (<math>|["'*]+)?([a-z]|\\(alpha|beta|theta|ell))(_\{?\w+\}?)?( ?\\\)|\$|["'*]+)?
  integer: (\\pm ?|-)?\d+
  comma: '[ $\\()]*,[ $\\()]*'
  quantity: |
    (number|amount|cost|price|age|length|width|height|radius|radii|distance|speed|rate|time|weight|value|measure)s?\b
    (side|angle|ratio|difference|term|integer|digit|root|total|area|score|salary|money|coordinate|fraction|size)s?\b
    (probability|volume|dimension|base|altitude|leg|percent|percentage|population|edge|diameter|perimeter|sum|part)s?\b
  solving: |
    \b(equations?|solv(e|ing)|inequalit(y|ies)|both sides|cross.multipl\w+|substitut(e|ing)|like terms|pythagorean)\b
    \b(so|thus|hence|therefore|gives|yields|get|or|and),? <math>?[a-z] ?= ?-?(\d|\\[dt]?frac|\\sqrt|\\boxed)
    ^[^a-z]*[a-z] ?&?= ?-?\d+\W*$
    (\b|\d)[a-z] ?[-+] ?\d+ ?&?= ?\d
  solved: |
    (\b(so|thus|hence|therefore|gives?( us)?|giving|yields?|get|find|obtain|or|and|which|means|implies)( that)?,? <math>|\\(implies|rightarrow|quad) ?|^\W*|\\\[ ?|\$\$ ?)[a-z] ?&? ?= ?(\\pm ?|-)?(\d|\\[dt]?frac|\\sqrt|\\boxed|\\mathbf)
    \bsolv(e|ing) (for|this|these|the (\w+ )?(equation|system))|^\W*solving\b
  item: (\\pm ?|-)?\d+( ?(\+|\\times|\\cdot) ?\d+)?|(?-i:(\\mathrm\{)?[A-Z]{2,5}\}?)
  branch: <opening>((similarly|lastly|likewise|second|on the other hand)\W+)?(if|when)\b
  candidates: |
    (possibilities|values|pairs|triples|combinations|outcomes|candidates|divisors|factors|multiples|primes|cases)\b
    (numbers|integers|squares|cubes|powers|terms|ways|arrangements|sequences|permutations|partitions|subsets)\b
  suppose: \b(suppose|assume|assuming|otherwise|if)\b
  trial: ^\W*(if|for|when) <math>?[a-z] ?= ?-?\d+\W*,
  reading: |
    \b(problem|question)(['’]s)? (statement|says|states|said|mention|means|meant|is asking)
    \b(wording|phrase|phrasing|ambigu|(mis)?interpret)
  doubt: \b(wait|hmm+|maybe|perhaps|mistakes?|errors?|discrepancy|re-?(check|evaluate|examine))\b|<reading>
  check: \b(verify|confirm|double-check|make sure)\b|<lets> (just )?check
  seek: |
    (find|calculate|compute|determine|figure out|work out|solve|simplify|express|count|convert|identify|evaluate)\b
    (show|prove|establish)\b

patterns:
  - name: constraint_setup
    group: strategy
    definition: >-
      Translates conditions that the problem gives in words or by a figure into equations or inequalities in
      unknowns, and solves or bounds these to find the unknowns. It does not cover manipulating an equation that the
      problem already gives, putting numbers into a formula, or naming an object or abbreviating an expression.
    rules:
      - says: |
          \bset(ting|s)? up ((an?|the|this|our|two|three|some|following|simple|linear|algebraic) )*(equations?|inequalit(y|ies)|system|proportion)\b
          \b(write|form|create|construct|formulate) (an|two|three|a system of|the following) (equation|inequalit)
          \b(translates?|translating) (\w+ ){0,4}(in)?to (the |an )?(following )?(equation|inequalit)
        unless: \b(maybe|perhaps|sometimes|could|might)\b
        then: '[=<>]|\\[lg]e'
        within: 14
      - says: |
          \b(set|setting) (the|these|their|them|this|it|both)\b[^=]* equal\b|\b(equate|equating) (the|these|their|them)\b
          \b(can|we) (\w+ )?(express|write|represent|model) (this|that|it|these)( \w+){0,3} (as|with|by) (an?|the) (following )?(equation|system)
        unless: \b(exponent|numerator|coefficient|imaginary|given|intersection)s?\b|\bequal to (zero|0)|\bderivative
        then: \bsolv(e|ing)\b|\b(we (find|get|obtain)|gives|yields)\b
      - says: |
          \b(let|suppose|assume)(['’]s say| that)? <symbol>((,| and|, and) <symbol>)* (be|represents?|denotes?|is|are|equal) (the|our|his|her|their|[a-z]+['’]s|how)\b
          \blet <symbol> ?= ?\$? ?(the|number|amount)\b
        also: \b<quantity>|\bhow (many|much)
        unless: \bthe (set|sequence|function|polynomial|point|midpoint|foot|line|graph)s?\b|\bdenote the number of \S+ (with|of|in) <math>
        then: <solving>
        within: 14
      - says: |
          \b(let|suppose( that)?|assume( that)?) (the|his|her|their|[a-z]+['’]s)\s
          \b(denote|call|represent|define) (the|this|that|it|his|her|their|[a-z]+['’]s)\s
        also: |
          \b<quantity>.* (be|as|by|is|are|with) <symbol>( ?[,.;:]|$| and | (dollars|years|units|cm|miles|hours|feet|meters))
          \b<quantity>.* (be|by|as) <math>\d?[a-z]\b
        unless: \b(set|function|polynomial)s?\b
        then: <solving>
        within: 14
      - says: \b(obtain|get|have|gives( us)?|yields) the (following )?(two |three )?(equations?|system)\b|\bthe equation (becomes|is)[:]
        after: \b(let|suppose) (that|the|<symbol>)\s|\bdenote
        unless_near: \b(functional|given|original|characteristic) equation
      # Unannounced: an unknown is named, or a stated fact becomes an equation, and a value for a letter follows.
      - says: |
          \b(let|suppose|assume|call|denote)\b[^=]*\b<quantity>[^=]* (be|is|are|as|by|equals?) (the variables? )?(<math>\d?[a-z]\b|[b-z]\b)
          \blet <symbol>((,| and|, and) <symbol>)* (be|represents?|denotes?|equal) (the|our)\b[^=]*\b<quantity>
          ^\W*(let )?<symbol>\W* (as|be|=|represents?) (the )?(\w+ )?<quantity>|\bwhere <symbol> (is|represents) (the|a) (cost|price|constant)
          \blet <math>?(\\mathrm\{m\} )?(\\angle )?(?-i:(([A-Z] ?){2,3}= ?([A-Z] ?[A-Z] ?= ?)?\d? ?([a-z]|\\theta|\\alpha)|[a-z] ?= ?[A-Z] ?[A-Z]))\b
          \b(inversely|directly) (proportional|with|as)\b|\bvar(y|ies) (inversely|directly)|\b(suppose|assume|say)( that)? (\w+ ){1,3}(has|had|took|with|are|were|was|bought|sold|for) <math>?[b-hj-z](\$| ?\\\)| \\mathrm)?[ {]
        unless: \b(set|function|polynomial|divisors|chosen)s?\b
        then: <solved>
        within: 24
      - says: \b(compar|equat|match)(e|ing)? (the )?(\w+ )?coefficients|\b(obtain|get|have|gives( us)?|yields|write) (the )?(following )?((two|three) equations|system)
        unless_near: \b(given|original) equations?
        then: <solved>
        within: 16

  - name: structural_reasoning
    group: strategy
    definition: >-
      Rests a step on a structural property in place of computation: a symmetry (as in "without loss of
      generality"), parity, an invariant or monovariant, periodicity, a bijection, a colouring, the pigeonhole
      principle or an extremal element. Mentioning such a property without drawing anything from it does not count.
    rules:
      - says: |
          \b(by|due to|because of|from|using|exploit\w*) (the |this |its )?(\w+ )?symmetry
          \b(rotational|reflection\w*) symmetr|\b(eliminate|account for) (\w+ ){0,3}(rotations|reflections)
          (without|no) (any )?loss of generality|\bw\.?l\.?o\.?g\b
          \bparit(y|ies)\b|\b(both even or both odd|both odd or both even)|\ban (odd|even) number of times
          \b(may|can) (also )?(assume|suppose)( that)? <math>[a-z](_\S+)? ?(\\[lg]eq\w*|<|>) ?[a-z]|\bother cases are (analogous|similar|symmetric)
          \bpattern (of|in) (the )?(remainders|(units|last) digits)|\b(the pattern|remainders|digits) (repeats?|cycles?)\b
          \b(let \S+ be|consider|pick|choose|take) the \S* ?(longest|minimal|extremal)\b|\bwith the (smallest|minimal) sum
          \b(in|mono)variant|\bbijecti(on|ve)|one-to-one correspondence
          pigeon-? ?hole|\bbox principle
          \b(chess|checker)-?board (colou?ring|pattern|fashion|manner)
          \b(minimality|maximality) of|\bminimal counterexample|\b(be|is) minimal (with|among|such)
          \b(is|are|be|becomes) (eventually |purely )?periodic|\bperiodicity|\b(with|has|have) (a )?period (of )?<math>?\d
          \b(repeats?|repeating|cycles?) (itself )?(every|with a|through|in (a )?(cycle|group|block)s?)\b|\bcycle (length|repeats)
        unless: \b(maybe|perhaps|decimal|amplitude)\b|\?
      - says: \b(is|are) symmetric
        also: \b(since|because|so|thus|hence|therefore|may assume|can assume)\b
      - says: \bcolou?r (the|all|each|every) (\S+ )?(cell|square|vert|point)
        unless: \bways\b
      - says: |
          \b(sum|product|difference) of (\w+ ){1,2}(odd|even)\b.*\b(is|be) (always |also )?(odd|even)\b
          \b(since|because)\b.*\b(odd|even)\b.*\b(is|are|be) (also |both |all )?(odd|even)\b
          \bcorresponds? to (a unique|exactly one)|\bdetermines a unique|\b1-1 correspondence
          \b(note|notice) the symmetry|\bsymmetry of .*\b(guarantees|tells|means|implies)|\bsymmetry (shows|tells|implies|gives)|\b(case|cases|situation|roles)\b.* (is|are) (symmetric|identical)\b
          \b(rotations|rotated|reflections|flipped)\b.*\b(same|identical|divide by|overcount)|\bfix (the position of )?one (of the|person)
          \bcontradict\w* (our|the) (choice|minimal|maximal)|\b(get|is|in|enters?) a cycle\b|\bcycle of (length )?\$?\d|\b(sequence|powers|terms|cycle) (\w+ )?(repeats?|cycles)\b
        unless: \b(maybe|perhaps|decimal|function|axis)\b|\?
      - says: \b(odd|even)\b.*\b(odd|even)\b
        also: \b(so|thus|hence|therefore|then|must|cannot|impossible)\b
        unless: \bfunction|\beven (though|if)\b|\b(probability|ways|choices)\b
        times: 2

  - name: proof_by_contradiction
    group: strategy
    definition: >-
      Establishes a claim by supposing it false and arguing until that reaches an impossibility. It does not cover a
      one-clause aside ("otherwise x would be negative"), noticing that two of one's own results disagree, rejecting a
      reading of the problem, or discarding a root or a trial value that fails a condition.
    rules:
      - says: |
          \b(for|by|towards?|seeking) (the sake of |way of |a )*contradiction
          \b(suppose|assume|assuming)\b,? (\w+ )?((to|on) )?the (contrary|opposite)|\b(suppose|assume),? (not|otherwise|if possible)\b
          \breductio ad|\b(argue|arguing|proceed) indirectly
        unless: \b(maybe|perhaps)\b
      - says: \bcontradict(ion|ing|s|ed)\b|\bwould (\w+ )?contradict|\babsurd\b|\bcontrary to\b
        unless: \b(seems?|earlier|previous|no contradiction|no solutions?|different approach)\b|<trial>
        after: <suppose>
        unless_near: <doubt>
        within: 12
      - says: \b(which|this|that) is (clearly |obviously )?(impossible|false)\b
        unless: <trial>
        after: \b(suppose|assume|otherwise|indeed,? if|for if)\b|\bif (\w+ ){1,3}were\b
        unless_near: <doubt>
        within: 4

  - name: case_analysis
    group: strategy
    definition: >-
      Splits the possibilities by some condition into two or more cases, and argues each one separately. It does not
      cover stating the two roots of an equation, trying candidate values in turn, or weighing readings of the problem.
    rules:
      - says: ^[^a-z]*(\\(text|under)\w*\{)?((sub-?)?case|possibility) ?\$?(1|i|a|one)\b
        unless: <reading>|\bmeans\b
        then: \b((sub-?)?case|possibility) ?\$?(2|ii|b|two)\b
        within: 200
      - says: (?-i:^Otherwise)\b|^\W*(if,? on the other hand|if instead)\b
        also: <math>
        after: ^\W*(if|when|suppose)\b
        unless_near: <doubt>|\bcontradict
        within: 5
      - says: |
          \b(consider|are|have|into|distinguish|examine|analy[sz]e|gives?( us)?|leads? to|handle|between) (the )?(following )?(two|three|four|five|six|several|[2-6]) ((main|possible|separate|different|distinct) )?(sub)?cases
          \blet['’]s consider each case|\b(two|three|four) (\w+ )?cases (are|to consider|arise)|\bcase-?work|\bcase(-by-case| by case)? analysis|\b(into|by) cases
          \b(take|distinguish) (the )?cases|\bconsider (the )?(separate|different|following) cases|\bin the (first|former) case\b
          \b(first|now|next),? (we )?(consider|treat|handle) the case\b|\b(remaining|other|second) case (is|where)\b
        unless: \b(sometimes|maybe|perhaps|avoid)\b
        unless_near: <reading>
        within: 3
      - says: \bin (either|both( the)?|all) cases?\b|\beither way
        after: <branch>|^\W*otherwise\b
        unless_near: <doubt>
        within: 5
      - says: <opening>(if|when|for|suppose( that)?|assume( that)?) \S+( \S+ \S+)? is (even|odd)\b
        times: 2
        within: 16
      # Unannounced: parallel conditionals.
      - says: <branch>
        unless: <branch> (we|you|i|it|they|this)\b|\?|^\W*(if|when) <math>?[a-z] ?= ?-?\d+\W*(then|we (get|have))? ?<math>?[a-z] ?=
        after: \beither\b.*\bor\b|=.*\bor\b.*=|\b(two|three|four) (ways|possibilities|options)|\bdepend(s|ing) on
        unless_near: <doubt>
        times: 2
        within: 6
      - says: <branch>
        also: \b(there (are|is)|ways?|choices|probability)\b|\bis (positive|negative)\b|\\(neq?|n?mid)\b|<branch> <math>[^$,=]*(<|>|\\[lg]e)
        unless: <branch> (you|i|we (let|add|divide|multiply|subtract))\b|\?
        unless_near: <doubt>
        times: 2
      - says: \bin (this|that|which) case\b|\bin the case (of|where|that|when)\b
        after: <branch>|\bcase (when|where)
        unless_near: <doubt>
        times: 2
        within: 10

  - name: induction
    group: strategy
    definition: >-
      Establishes a claim for every size by mathematical induction, in full or by an explicit appeal to it. It does
      not cover guessing a formula from small cases, evaluating a recurrence, or only considering induction.
    rules:
      - says: |
          \b(by|use|using|via|with|apply|applying|an?) (\w+ ){0,2}induction\b
          \binduction (on|shows|gives|yields)\b|\binduct(ing)? (on|downwards?|backwards?)\b
          \binducti(on|ve) (hypothesis|step|assumption|argument|proof|base)|\binductively\b
        unless: \b(maybe|perhaps|alternatively|could|might|magnetic|faraday)\b|\bdefine\w* inductively

  - name: enumeration
    group: strategy
    definition: >-
      Writes out or tries three or more concrete candidates one by one: to count them, to find those that work, or to
      spot a pattern. It does not cover restating the given data, or the successive steps of one calculation.
    rules:
      - says: |
          \b(list|listing|enumerate|enumerating|write out|writing out) (out |down )?((all|each|the|these|some|first|few|possible|valid|positive|prime|odd|even) )*<candidates>
          \b(test|testing|try|trying|check|checking) (out )?(all|each|these|some|a few|the first few|small|different|successive|possible) (of )?(the(se)? )?(\w+ )?<candidates>
          \b(compute|calculate|computing|calculating|find|look at|examine|write) (out )?the (first (few|several)|powers of)
          \biterate (through|over) (all|each|the possible)|\bby (testing|trying) (the|each|all|a few)\b|\bby checking (each|all)\b|\bchecking manually|\bexamining a few
          \b(list|listed|shown|summari[sz]ed?|results?|possibilities|cases)\b.* (in|into) (a|the)( following)? table|\b(make|making) a (table|list|chart)
        unless: \b(maybe|perhaps|given|too|tedious|python|code|again)\b|\bthe list\b
        then: \d\W*,\W*\d|\d.*=|=.*\d
      - says: |
          <integer><comma><integer><comma><integer><comma>(and |or )?\$?<integer>\W*($|\.|[a-z])
        after: \b(possibilities|possible values|candidates|divisors|factors|multiples|primes|perfect squares|outcomes)\b
        unless: \b(given|set|etc|so on)\b|\\[lc]?dots|\.\.\.
        within: 1
      - says: (\(-?\d+, ?-?\d+(, ?-?\d+)*\)<comma>((and|or) \W*)?){3}
        unless: \b(given|vertices|points|draw|coordinates|corners|cent(er|re)s|conclude|solutions)\b|\\[lc]?dots
      - says: |
          \b(possible|only|valid|favou?rable) (\w+ )?(possibilities|candidates|pairs|combinations|outcomes|distributions|arrangements|ways|partitions|factorizations) (\w+ ){0,6}are\b
          \b(possibilities|candidates|factor pairs|factorizations|divisors|factors)( of \S+)? are:
        then: \w\W*,\W*\w+\W*,|^\W*\(?\d
        within: 2
      - says: ^\W*\(\d+, ?\d+(, ?\d+)*\)\W*:|^\W*\d+\^\{?\d\}? ?&?(=|\\equiv) ?\d+
        times: 3
        unless_near: \b(vertices|coordinates|sum|add)\b
        within: 4
      - says: ^[^a-z]*((for|if|when|try|testing|check) )?<math>?[a-z] ?= ?\d+( ?\\\)|\$)?\** ?(:|, \D)
        times: 4
        within: 20
      # Unannounced: a run of trials, a table, or a list of what qualifies.
      - says: \b(if|when|for|try|trying) <math>?[a-z] ?= ?-?\d+( ?\\\)|\$)?,? ?\$? ?(then|we|there|the|gives)\b
        unless_near: \b(check|checking|verify)\b
        times: 3
      - says: ^\|.*\d.*\|.*\d
        after: \b(possib|following table|table below|chart below|values of)
        times: 3
      - says: (\b(are|namely|get|gives|be)|:|\\in) ?[$\\({ ]*<item>(<comma><item>)+<comma>((and|or) [$\\( ]*)?<item>
        also: \b(<candidates>|possible|rolls|choices|options|only)
        unless: \b(given|set|etc|so on|roots|solutions|order|sides|lengths|vertices|sequence|first \w+ primes|consecutive|coefficients|conclude|remainders|range|respectively|there are \d+,)\b|\\[lc]?dots|\.\.\.|\d,\d\d\d\b
      - says: (\d\^\{?\d\}? ?(=|\\equiv) ?\d+[^=^]*){3}.*\^
        unless: \+

  - name: working_backwards
    group: strategy
    definition: >-
      Starts from the final state or the goal and undoes the steps that led to it, last step first. It does not cover
      solving an equation that was set up forwards, or putting an answer back in to check it.
    rules:
      - says: |
          \b(work|works|working|worked|reason|reasoning|calculate|trace|tracing|solve|solving)( \w+){0,3} backwards?\b
          \b(go|going|substitute|substituting) backwards? (from|through|to find)
          \bwork(ing)? (our way |my way )?(back (from|to|through|up)|in reverse)\b|\breverse.engineer
          \b(reverse|reversing|undo|undoing) (the|these|each|this|his|her|those) (\w+ )?(steps?|process|operations?|transactions?|actions?|changes?)\b
      - says: \bback.substitut
        after: \beuclid
        within: 30
      # Unannounced: the starting amount is computed from a later one, with no equation in an unknown.
      - says: |
          \b(find|determine|calculate|get|figure out)\b.*\b(started (out )?with|began with|(had|were|was) (\w+ ){0,3}(originally|initially|at first|at the (start|beginning))|(originally|initially) (had|were))
          \bto (find|determine|calculate|get)( out)? (the|his|her) (original|initial|starting) (number|amount|price|cost|volume|value|weight)
          \bbefore (that|\w+ing|s?he|they|the \w+)\b[^=]*, (s?he|they|there|it|\w+) (must have )?(had|was|were|been)\b.*\d
        then: \b(add(ing)?|subtract(ing)?|doubl(e|ing)|revers(e|ing)|divid(e|ing)|multiply(ing)?)\b|\d ?[-+*/] ?\\?\$?\d
        after: \b(left|remaining|now|ended|ends|end of|after|final)\b
        unless_near: \b(let|denote|call)\b.*\b[b-hj-z]\b|\bequation|(\b|\d)[xnp]\b
        within: 12

  - name: verification
    group: behaviour
    definition: >-
      Checks a result or a step already reached, or reports how such a check came out: by recomputing, substituting
      back, using a second method, or testing whether the result is plausible.
    rules:
      - says: |
          \b(double|triple|cross|sanity|quick)[- ](check|verif|validat)|\bre-?(check|verif|examin|calculat|comput)
          (<we_will>|\bwe|\bto) (just |also |quickly |now )*(verify|confirm|validate)\b
          ^[^a-z]*(step \d\W+)?(verif(y|ying|ication)|check(ing)?\W*$|check:|checking the (answer|options|choices))
          <lets> (just |also |quickly )*(check|make sure|test (this|that|it)|go (through|over) \w+ again)
          \bjust to (be (sure|safe|thorough|certain)|make sure|check)|\bmake sure (i|we) (didn|did not|haven)
          \bback into the original|\bcheck (our|my|the) (work|answer|solution|result)|\bto (check|make sure)\.
        unless: \bno need\b|\bunderst(an|oo)d|\?
      - says: |
          \b(that|this|which|it|everything)( all)? (checks out|confirms|matches|is consistent|agrees with|aligns with|verifies)|\bconfirming\b
          \b(that|this|which|it)(['’]s| seems| looks| sounds)( all| definitely)? (correct|right|solid|consistent|reasonable)\W*$
          \bsame (result|answer)|\bno (mistakes?|errors?|discrepanc)|\b(i['’]m|i am|i feel) (\w+ )?confident
          \bexactly (what|as) (i|we|before)|^\W*(yep|yup),
          \b(option|choice) \W*[a-e]\b.* is (also )?(incorrect|wrong|out)\b|\b(matches|corresponds to|which is) (option|choice)
        unless: \?
      # The verdict of a check. It needs a check before it, so it never decides whether a response has the pattern.
      - says: |
          \b(correct|incorrect|wrong|indeed|definitely|holds)\b|\banswer (is|must|should)\b|<opening>(yes|exactly)\b
        unless: \?|\b(maybe|perhaps|if)\b
        after: \b(double-check|(<lets>|\bto) (just )?(verify|confirm))\b|<lets> (just )?check
        within: 32

  - name: backtracking
    group: behaviour
    definition: >-
      Leaves the current approach, assumption or reading of the problem, calls it into question, or puts forward
      another one to try. It does not cover rechecking one's arithmetic.
    rules:
      - says: |
          \b(maybe|perhaps|what if)\b
          \b(try|use|consider|take|need|think of|is there|there['’]s) (a different|another|an alternat\w+|a new|(some|any) other) (approach|way|method|strategy|angle|idea|interpretation)
          \b(another|a different|an alternative) (approach|idea|thought|possibility|interpretation)\b|\bapproach (it|this) differently
          \b(start|starting) (over|again|from scratch)|\bback to the drawing|\bscratch that|\bbacktrack|\bon second thought|\ba step back\b
          \b(this|that|the) (approach|method|strategy) (is not|isn|is too|does not|doesn|won|will not|fails|did)|\b(rethink|reconsider)\b
          \b(this|that) (doesn['’]t|does not|won['’]t) (seem to )?(help|lead)
          <opening>alternatively,? (<we_will>|if (i|we)|use|another|cross.multiply)|\banother way to (look|think)|\bif there(['’]s| is) (another|any other)
          \b(likely|must be|might be|could be)\b.*\b(typo|misprint|intended|supposed to)\b|\b(they|it|the (problem|question)) might (want|mean|be asking)
        unless: \b(i|we) (\w+ )?(made an? (mistake|error)|messed|miscalc|misread|missing)|\b(verify|confirm|check)\b|\bmy\b|\bmaybe (around|about)\b
      - says: ^\W*(but|wait|hmm+|or|alternatively|is there|is it possible|if instead)\b|(^|, )(is (that|this|it)|does (that|this)|could|can (we|i)|why)\b
        also: \?\W*$
        unless: \bright\?|^\W*wait, so\b

  - name: subgoal_setting
    group: behaviour
    definition: >-
      Breaks the problem into parts, by naming an intermediate goal before working on it: a quantity to find first, a
      step of a plan, or a lemma. It does not cover restating the final goal or saying "step by step".
    rules:
      - says: |
          \b(first|firstly|next|now|second|finally),? (<we_will>|we|i) (first |now |also )?<seek>
          (<we_will>|\bwe|\bi) (first|now|next) (need to |have to )?<seek>
          \b(start|begin) by (find|calculat|determin|comput|figur|simplify|show|prov)ing
          ^[^a-z]*(step \d+|\d+|first|next)[^a-z]+<seek>|\bthe (first|next) step is
          \b(it suffices|it is (enough|sufficient)|it remains|we are left) to (show|prove|find|establish)|^\W*(lemma|claim)\b|\bwe claim that
