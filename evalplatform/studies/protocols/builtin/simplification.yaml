format: 1
title: Compare two paragraphs
summary: A simplified paragraph beside its source, with three yes/no questions.
credit: Questions and labels from Cripwell, Legrand and Gardent (2023), Figure 3.
sources: documents

display:
  unit: paragraph
  layout: side_by_side
  output_label: Text A
  source_label: Text B

instructions: |
  You will see two short texts. Read both to the end, then answer three questions about **Text A**.

  1. **Fluency.** It need not be flawless. Answer Yes if an ordinary speaker of English could have written it.
  2. **Meaning.** Text A may leave out details, as long as the main point survives or a reader could work out
     the rest.
  3. **Simplicity.** Think of someone who finds reading hard. Everyday words, shorter sentences and added
     explanations all help them. Answer No if the two are nearly alike, or if you cannot decide.

reminder: If the two texts are nearly alike, or you cannot decide which is simpler, answer No to the last question.

examples:
  - heading: Yes to all three
    source: The municipality postponed the bridge's reopening owing to unanticipated structural deterioration.
    output: The town will open the bridge later than planned. It is more damaged than people thought.
  - heading: Fluent and simpler, but with another meaning
    source: The municipality postponed the bridge's reopening owing to unanticipated structural deterioration.
    output: The town has opened a new bridge.

questions:
  - key: fluency
    kind: yes_no
    prompt: Is **Text A** written in grammatical/fluent/well-formed English?
  - key: adequacy
    kind: yes_no
    prompt: Does **Text A** convey the same core meaning as **Text B**?
  - key: simplicity
    kind: yes_no
    prompt: Does **Text A** use simpler/easier to understand language than **Text B**?

assignment:
  ratings_per_item: 1
  task_size: 1
