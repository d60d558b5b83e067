- name: a till receipt
  files: receipts.files/bakery.txt
  message: ""
  expect:
    fired: extract.Output
    json: {company: Millstone Bakery, date: 2026-03-14, total: 15.6}

- name: a German invoice in Word
  files: receipts.files/workshop.docx
  message: ""
  expect:
    json: {date: 2026-02-03, total: 1234.5}

- name: a hotel's bill as a PDF
  files: receipts.files/hotel.pdf
  message: ""
  expect:
    json: {date: 2026-04-09, total: 412.5}

- name: one with no date goes to review
  files: receipts.files/taxi.txt
  message: ""
  expect:
    fired: extract.Doubtful
    status: waiting
