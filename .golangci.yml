version: "2"

run:
  relative-path-mode: cfg
  allow-serial-runners: true
  build-tags: [realnode, realspark, etcd] # test/node, test/spark, test/bench/etcd

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - revive
    - testifylint
    - unconvert
  settings:
    forbidigo:
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|metav1\.Now|lifecycle\.New\w+|rand\.(N|Int\w*|Uint\w*|Float\w*|Perm|Shuffle))$
          msg: the core is pure, so take the time and IDs from its input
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
            - github.com/podsteward/podsteward/lifecycle
          deny: *siblings
        podcache:
          list-mode: lax
          files: ["${config-path}/podcache/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/issues$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        deletion:
          list-mode: lax
          files: ["${config-path}/deletion/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
            - github.com/podsteward/podsteward/podcache$
          deny: *siblings
        issues:
          list-mode: lax
          files: ["${config-path}/issues/**", "!$test"]
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        internal:
          list-mode: lax
          files:
            - "${config-path}/internal/**"
            - "!${config-path}/internal/core/**"
            - "!$test"
          allow:
            - github.com/podsteward/podsteward/internal/
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/parallel$
          deny: *siblings
        # The core is pure, but for execute. In strict mode only what is named may be
        # imported, which keeps out every client, context and clock.
        pure:
          list-mode: strict
          files:
            - "${config-path}/internal/core/**"
            - "!${config-path}/internal/core/execute/**"
            - "${config-path}/internal/kube/teardown/**"
            - "!$test"
          allow:
            - cmp$
            - container/heap$
            - errors$
            - fmt$
            - hash/fnv$
            - maps$
            - math
            - reflect$
            - slices$
            - strconv$
            - strings$
            - time$
            - k8s.io/api/core/v1$
            - k8s.io/apimachinery/pkg/apis/meta/v1$
            - k8s.io/apimachinery/pkg/types$
            - k8s.io/apimachinery/pkg/util/resourceversion$
            - k8s.io/utils/ptr$
            - github.com/podsteward/podsteward/grouping$
            - github.com/podsteward/podsteward/issues$
            - github.com/podsteward/podsteward/lifecycle$
            - github.com/podsteward/podsteward/lifecycle/jobstatus$
            - github.com/podsteward/podsteward/internal/core/ledger$
            - github.com/podsteward/podsteward/internal/core/members$
            - github.com/podsteward/podsteward/internal/core/decide$
            - github.com/podsteward/podsteward/internal/core/plan$
            - github.com/podsteward/podsteward/internal/layout$
            - github.com/podsteward/podsteward/internal/memberset$
            - github.com/podsteward/podsteward/internal/origin$
            - github.com/podsteward/podsteward/internal/kube/objectname$
            - github.com/podsteward/podsteward/internal/kube/podstate$
            - github.com/podsteward/podsteward/internal/printable$
            - github.com/podsteward/podsteward/internal/replacements$
            - github.com/podsteward/podsteward/internal/statusformat$
            - github.com/podsteward/podsteward/internal/kube/teardown$
            - github.com/podsteward/podsteward/internal/timestamp$
        # Imports run one way: ledger and members, then decide and plan.
        facts:
          list-mode: lax
          files: ["${config-path}/internal/core/ledger/**", "${config-path}/internal/core/members/**", "!$test"]
          deny:
            - pkg: github.com/podsteward/podsteward/internal/core
        choices:
          list-mode: lax
          files: ["${config-path}/internal/core/decide/**", "${config-path}/internal/core/plan/**", "!$test"]
          deny:
            - pkg: github.com/podsteward/podsteward/internal/core/decide
            - pkg: github.com/podsteward/podsteward/internal/core/plan
        root:
          list-mode: lax
          files: ["${config-path}/*.go", "${config-path}/internal/core/execute/**", "!$test"]
          deny:
            - pkg: github.com/podsteward/podsteward/podtest
              desc: the test cluster must not end up in users' binaries
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(core/(core\.go|ledger|members|decide|plan)|kube/teardown)
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
