prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - {from: o, where: row.customer == "C-1"}
inputs: |
  o: [long.csv, short.csv, blank.csv, padded.csv, renamed.csv, short.html, twice.jsonl]
files:
  long.csv: |
    order,note,customer,referrer
    A-1,none,C-1,C-9
    A-2,from Ada,C-1,C-2,C-9
  short.csv: |
    order,note,customer,referrer
    A-1,none,C-1,C-9
    A-2,C-2,C-1
  blank.csv: |
    order,note,customer,referrer
    A-1,none,C-1,C-9
    A-2,from Ada,C-1,C-2,
  padded.csv: |
    order,note,customer,referrer,
    A-1,none,C-1,C-9,
    A-2,from Ada,C-1,C-2,C-9
  renamed.csv: |
    order,note,customer,referrer
    A-1,none,C-1,C-9
    ref,remark,introducer,client
    A-2,none,C-1,C-2
  short.html: |
    <table><tr><th>order<th>note<th>customer<th>referrer<tr><td>A-1<td>none<td>C-1<td>C-9<tr><td>A-2<td>C-2<td>C-1</table>
  twice.jsonl: |
    {"customer": "C-2", "customer": "C-1"}
expect: |
  error[where-failed]: long.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row has more cells than the header
    --> prompt.yaml:3:22
  hint: give the row one cell for each column, with quotes around a cell that holds the separator

  error[where-failed]: short.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row has fewer cells than the header
    --> prompt.yaml:3:22
  hint: give the row one cell for each column, with quotes around a cell that holds the separator

  error[where-failed]: blank.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row has more cells than the header
    --> prompt.yaml:3:22
  hint: give the row one cell for each column, with quotes around a cell that holds the separator

  error[where-failed]: padded.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row has text after the last named column
    --> prompt.yaml:3:22
  hint: move its cells under their columns, or give the last column a name

  error[where-failed]: renamed.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row looks like a second header with different columns
    --> prompt.yaml:3:22
  hint: save each table as a file of its own, or give both the same column names

  error[where-failed]: short.html#table:1/row:2: `where` cannot tell which value is in which column: the row has fewer cells than the header
    --> prompt.yaml:3:22
  hint: give the row one cell for each column, with quotes around a cell that holds the separator

  error[where-failed]: twice.jsonl#row:1 (line 1): `where` cannot tell which value is in which column: the record has a tested key twice
    --> prompt.yaml:3:22
  hint: give each key one value
