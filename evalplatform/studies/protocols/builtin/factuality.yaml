format: 1
title: Are these definitions correct?
summary: A few trained annotators each check every definition for factual errors.
credit: Questions and scale labels from August, Reinecke and Smith (2022), appendix A.7.3.
sources: terms

display:
  source_label: Term
  output_label: Definition

instructions: |
  You will see a term with one definition. Decide whether the definition says anything untrue. If it does,
  rate how far the errors reach, from 1 (**Not at all**) to 4 (**Very**).

  - Look the term up whenever you are unsure.
  - A definition that is only vague, incomplete or badly written is not incorrect.

reminder: Look the term up if you are unsure. Vague or incomplete is not the same as incorrect.

examples:
  - heading: No errors
    source: Insulin
    output: Insulin is a hormone from the pancreas that lowers blood sugar.
  - heading: Errors that are not at all extensive
    source: Insulin
    output: Insulin is a hormone from the pancreas, discovered in the 1950s, that lowers blood sugar.
    note: One side detail is wrong. It was isolated in 1921.
  - heading: Very extensive errors
    source: Insulin
    output: Insulin is a virus that attacks the lungs.

questions:
  - key: incorrect
    kind: yes_no
    prompt: Does this definition contain factually incorrect information?
    better: lower
  - key: extent
    kind: likert
    prompt: If the definition contains factually incorrect information, how extensive are these errors?
    points: 4
    labels: [Not at all, Very]
    better: lower
    show_if:
      question: incorrect
      answers: [Yes]

assignment:
  ratings_per_item: 2
  everyone_rates_all: true
