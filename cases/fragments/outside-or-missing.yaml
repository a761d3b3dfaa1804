prompt: |
  sections:
    - use: ../../outside
    - use: /etc/hostname
    - use: std/identty
    - use: none.yaml
expect: |
  error[fragment-outside]: `../../outside` is outside the prompt's directory
    --> prompt.yaml:2:10
  hint: keep fragments in the prompt's directory or below it

  error[fragment-outside]: `/etc/hostname` is outside the prompt's directory
    --> prompt.yaml:3:10
  hint: keep fragments in the prompt's directory or below it

  error[fragment-missing]: there is no built-in fragment `std/identty`
    --> prompt.yaml:4:10
  hint: did you mean `std/identity`?

  error[fragment-missing]: cannot use the fragment `none.yaml`: No such file or directory (os error 2)
    --> prompt.yaml:5:10
