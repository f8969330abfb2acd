format: 1
title: How complex are these definitions?
summary: Many untrained readers each rate three definitions of different terms.
credit: Questions and scale labels from August, Reinecke and Smith (2022), section 6.2 and Table 18.
sources: terms

display:
  source_label: Term
  output_label: Definition

consent: |
  This study looks at how easy definitions of scientific terms are to read. You will answer four questions
  about yourself and then rate three definitions, which takes about three minutes.

  We keep your answers and the time that you took. They may be published for research, without your name or
  account. Some definitions were written by a computer and may be wrong, so do not take them as medical advice.

  Taking part is your choice. You can stop, or withdraw your answers, at any time.

demographics:
  - key: age
    kind: choice
    prompt: Age
    options: [0-19, 20-29, 30-39, 40-49, 50-59, 60-69, 70-79, 80+]
  - key: english
    kind: choice
    prompt: English proficiency
    options: [Elementary, Limited working, Professional working, Full professional, Native/bilingual]
  - key: education
    kind: choice
    prompt: Education
    options: [Pre-high school, High School, College, Graduate school, Professional school]
  - key: stem_courses
    kind: choice
    prompt: Number of STEM courses after high school
    help: STEM is science, technology, engineering and mathematics.
    options: [0, 1-3, 4-6, 7-9, 10+]

instructions: |
  You will see three terms, each with one definition. Tell us how complicated the definition is, and how hard
  you find it to understand. Both scales run from 1 (**Not at all**) to 4 (**Very**).

  - Judge the words and the sentence: specialist words and long, winding sentences make a definition complex.
  - Slips of grammar do not count.
  - If a definition is missing, or is only "nan", answer **Very** to both questions.

  There is no right answer. We want to know how the definition reads to you.

reminder: Judge hard words and winding sentences. Slips of grammar do not count.

examples:
  - heading: Very complicated
    source: Anaemia
    output: A haematological state in which diminished erythrocyte mass compromises tissue oxygenation.
  - heading: Not at all complicated
    source: Anaemia
    output: Anaemia means that your blood cannot carry enough oxygen around your body.
  - heading: Very complicated
    source: Cache
    output: A low-latency memory tier that exploits temporal locality to amortise accesses to a backing store.
  - heading: Not at all complicated
    source: Cache
    output: A cache is a place where a computer keeps things that it will soon need again.

questions:
  - key: complexity
    kind: likert
    prompt: How complicated is the definition's text?
    points: 4
    labels: [Not at all, Very]
    better: neither
  - key: difficulty
    kind: likert
    prompt: Imagine you are looking up this term, how hard is it for you to understand this definition?
    help: This includes the definition having terms that are unfamiliar to you.
    points: 4
    labels: [Not at all, Very]
    better: neither

assignment:
  ratings_per_item: 2
  task_size: 3
  repeatable: false
  distinct_sources: true

quality:
  low_effort_seconds: 15
