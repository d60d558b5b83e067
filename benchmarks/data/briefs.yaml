# Briefs for a builder, each with cases that it is not shown. A model wrote them.
- name: greet
  brief: >-
    Reply "Hello, NAME! You said: MESSAGE", where NAME is an input called name that is "friend" unless it is given. Ask no model.
  cases:
    - {name: named, message: Good day, inputs: {name: Ada}, expect: {regex: "^Hello, Ada! You said: Good day$", max_calls: 0}}
    - {name: unnamed, message: "{{x}}", expect: {contains: "Hello, friend! You said: {{x}}"}}
- name: shipping
  brief: >-
    Take the inputs weight, a number of kilograms, and express, true or false and by default false. Shipping costs 4.90 up to and
    including 2 kg, and 1.20 more for each further kilogram that is begun. Express doubles it. Give the price, rounded to cents, as the
    named result price. Above 30 kg, give no price and reply "Too heavy". Ask no model.
  cases:
    - {name: light, inputs: {weight: 2}, expect: {json: {price: 4.9}}}
    - {name: express, inputs: {weight: 3.1, express: true}, expect: {json: {price: 14.6}}}
    - {name: heavy, inputs: {weight: 30.5}, expect: {contains: Too heavy}}
    - {name: limit, inputs: {weight: 30}, expect: {json: {price: 38.5}}}
- name: lines
  brief: >-
    The message has one word or phrase a line. Use a ForEach to number the lines from 1 and put them into capitals, as in "1. APPLE".
    Reply with those lines. Leave blank lines out. Ask no model.
  cases:
    - {name: three, message: "apple\n\nred pear\nfig", expect: {regex: "^1\\. APPLE\\n2\\. RED PEAR\\n3\\. FIG$", max_calls: 0}}
    - {name: one, message: kiwi, expect: {exact: 1. KIWI}}
- name: tally
  brief: >-
    Each message is a whole number. Keep a running sum over the conversation, and reply "Total: N". The message "reset", in any letter
    case, sets the sum to 0 and replies "Total: 0". Ask no model.
  cases:
    - {name: adds, turns: ["5", "7", "-2"], expect: {exact: "Total: 10"}}
    - {name: resets, turns: ["5", Reset, "3"], expect: {exact: "Total: 3"}}
- name: weather
  brief: >-
    The message is a city. A block named fetch gets https://weather.example.org/v1?city=CITY, which answers with JSON such as
    {"current": {"celsius": 3}}. Reply "CITY: 3 degrees", and add ", take a coat" below 10 degrees. If the request fails, reply "No forecast".
  cases:
    - name: cold
      message: Oslo
      stubs: {fetch: {OutMessage: '{"current": {"celsius": 3}}', Json: {current: {celsius: 3}}, Status: 200}}
      expect: {exact: "Oslo: 3 degrees, take a coat"}
    - name: mild
      message: Rome
      stubs: {fetch: {OutMessage: '{"current": {"celsius": 10}}', Json: {current: {celsius: 10}}, Status: 200}}
      expect: {exact: "Rome: 10 degrees"}
    - {name: down, message: Lima, stubs: {fetch: {error: down}}, expect: {exact: No forecast}}
- name: refund
  brief: >-
    Take the input amount, a number. Up to and including 50, a block named pay posts it to https://pay.example.org/refund, and the reply is
    "Refunded". Above 50, a person must approve first. If they say no, nothing is posted and the reply is "Declined".
  cases:
    - {name: small, inputs: {amount: 50}, stubs: {pay: ok}, expect: {exact: Refunded, fired: pay}}
    - {name: approved, inputs: {amount: 80}, stubs: {pay: ok}, answers: yes, expect: {exact: Refunded, fired: pay}}
    - {name: declined, inputs: {amount: 80}, stubs: {pay: ok}, answers: no, expect: {exact: Declined, not_fired: pay}}
    - {name: waits, inputs: {amount: 51}, stubs: {pay: ok}, expect: {status: waiting, not_fired: pay}}
- name: collatz
  brief: >-
    The message is a whole number above 0. With a Repeat block, halve it if it is even, and else triple it and add 1, until it is 1.
    Reply with only the number of rounds. It must work for up to 120 rounds, and 1 itself takes 0. Ask no model.
  cases:
    - {name: six, message: "6", expect: {exact: "8"}}
    - {name: long, message: "27", expect: {exact: "111"}}
    - {name: one, message: "1", expect: {exact: "0"}}
- name: members
  brief: >-
    The message is an e-mail address. A block named lookup looks for it in the column email of members.csv. If it is there, reply
    "Welcome back, NAME", from the column name. Otherwise a block named save adds a row with that email to members.csv, and the reply is "Signed up".
  cases:
    - name: known
      message: ada@example.org
      stubs: {lookup: {fires: Found, Rows: [{name: Ada}], First: {name: Ada}, Count: 1}, save: {Added: 1}}
      expect: {exact: "Welcome back, Ada", not_fired: save}
    - name: new
      message: bo@example.org
      stubs: {lookup: {fires: NotFound, Rows: [], Count: 0}, save: {Added: 1}}
      expect: {exact: Signed up, inputs: {save.Row: {contains: bo@example.org}}}
- name: router
  brief: >-
    Have a model sort a customer's message. Reply with exactly "billing" if it is about payments or invoices, "technical" if something does
    not work, and "other" for anything else. Make one model call.
  cases:
    - {name: charged, message: I was charged twice this month., expect: {exact: billing, max_calls: 1}}
    - {name: crash, message: The app crashes when I open the settings., expect: {exact: technical}}
    - {name: job, message: "Are you hiring designers?", expect: {exact: other}}
- name: booking
  brief: >-
    A guest asks for a table in free text. Have a model take the named results guests, a whole number, and day, a date given as 2026-03-04.
    Digits are written with the day first. For more than 8 guests, give no results and reply "Please call us".
  cases:
    - {name: four, message: A table for 4 on 03/05/2026 please, expect: {json: {guests: 4, day: 2026-05-03}}}
    - {name: words, message: "We are two people, coming on 12 June 2026.", expect: {json: {guests: 2, day: 2026-06-12}}}
    - {name: party, message: 14 of us would like to come on 1 July 2026, expect: {contains: Please call us}}
- name: reviews
  brief: >-
    The message has one product review a line. Have a model judge each by itself as positive or negative, and reply "P positive, N negative"
    with the two counts.
  cases:
    - name: mixed
      message: "Wonderful, I love it.\nBroke after a day, awful.\nExcellent value."
      expect: {exact: "2 positive, 1 negative", max_calls: 3}
    - {name: bad, message: Terrible and useless., expect: {exact: "0 positive, 1 negative"}}
- name: stock
  brief: >-
    Build an Agent that answers questions about a shop's stock with one tool, named stock, which takes an item's name. The shop has 17 hammers,
    4 saws and 230 nails. The numbers must come from the tool, which must take an item in the singular or the plural and in any letter case.
  cases:
    - {name: hammers, message: "How many hammers do you have?", expect: {contains: "17"}}
    - {name: nails, message: "How many nails are in stock?", expect: {contains: "230"}}
