version: "2"

run:
  relative-path-mode: cfg
  allow-serial-runners: true
  build-tags: [realnode] # test/node

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - revive
    - testifylint
    - unconvert
  settings:
    depguard:
      # The import table. In lax mode the longest match wins, so each rule
      # denies this module and then names the packages that may be imported.
      rules:
        grouping:
          list-mode: lax
          files: ["${config-path}/grouping/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
          deny: &siblings
            - pkg: github.com/podsteward/podsteward
              desc: see the import table in .golangci.yml
        parallel:
          list-mode: lax
          files: ["${config-path}/parallel/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
          deny: *siblings
        podtest:
          list-mode: lax
          files: ["${config-path}/podtest/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
          deny: *siblings
        lifecycle:
          list-mode: lax
          files: ["${config-path}/lifecycle/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/lifecycle$
          deny: *siblings
        podcache:
          list-mode: lax
          files: ["${config-path}/podcache/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        deletion:
          list-mode: lax
          files: ["${config-path}/deletion/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        issues:
          list-mode: lax
          files: ["${config-path}/issues/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
          deny: *siblings
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        root:
          list-mode: lax
          files: ["${config-path}/*.go", "!$test"]
          deny:
            - pkg: github.com/podsteward/podsteward/podtest
              desc: the test cluster must not end up in users' binaries

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
