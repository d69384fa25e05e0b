# Makes one shape of both layouts of loans. loans.yaml and from-kafka.yaml include it.

# Only the layout of accepted loans has this column.
- set:
    accepted: r.loan_amnt !== undefined
- rename:
    loan_amnt: amount
    Amount Requested: amount
    issue_d: date
    Application Date: date
    Loan Title: title
    Debt-To-Income Ratio: dti
    zip_code: zip
    Zip Code: zip
    addr_state: state
    State: state
    emp_length: employment
    Employment Length: employment
- map:
    id: r.id || meta.recordId
    accepted: r.accepted
    status: "r.accepted ? r.loan_status : 'Rejected'"
    amount: num(r.amount)
    # Dec-2015 or 2015-12-31, and month first in a file that a spreadsheet has saved.
    date: "date(r.date, r.date?.includes('/') ? 'M/d/yyyy' : null)"
    title: r.title
    grade: r.grade
    rate: num(r.int_rate)
    income: num(r.annual_inc)
    dti: num(r.dti)
    score: num(r.Risk_Score)
    employment: r.employment
    zip: r.zip
    state: r.state
- validate:
    the amount must be above zero: r.amount > 0
    the state must be two capital letters: /^[A-Z]{2}$/.test(r.state)
# The files give three digits of each zip code, as in 860xx. A loan whose prefix is not in the table has no location.
- lookup:
    table: ${zips}
    key: zip3
    match: r.zip?.slice(0, 3)
    set:
      location: row.lat + ',' + row.lon
