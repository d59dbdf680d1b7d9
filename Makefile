# The root module needs only Go. The nested modules hold what needs a real API
# server or more dependencies.
NESTED := $(patsubst %/go.mod,%,$(wildcard operator/go.mod test/go.mod examples/*/go.mod))

# $(call each,MODULES,COMMAND) runs COMMAND in every module, and fails if it failed in any.
each = status=0; for module in $(1); do echo "== $@ in $$module"; (cd $$module && $(2)) || status=1; done; exit $$status

# Starts a recipe that needs the Kubernetes binaries.
with-kubernetes = KUBEBUILDER_ASSETS=$$(hack/install-kubernetes.sh) || exit; export KUBEBUILDER_ASSETS

.PHONY: test race vet lint e2e node spark soak safeguards bench apidiff

test:
	go test ./...

race:
	go test -race -timeout 20m ./...

vet:
	@$(call each,. $(NESTED),go vet -tags "realnode realspark etcd" ./...)

lint:
	@linter=$$(hack/install-golangci-lint.sh) || exit; $(call each,. $(NESTED),"$$linter" run ./...)

# One package at a time, since each boots its own control plane. The results are
# never cached, since Go cannot see which binaries the tests build and run.
e2e:
	@$(with-kubernetes); $(call each,$(NESTED),go test -p 1 -count 1 -timeout 20m ./...)

# Real containers, on a kubelet in a QEMU guest: see docs/contributing/real-node.md. RUN selects
# tests, and RECORD=1 saves their histories. CLUSTER names the kubeconfig of a cluster
# to use in the guest's place, and IMAGE its busybox. The environment sets none of them.
RUN := .
RECORD :=
CLUSTER :=
IMAGE :=
node-target = $(if $(CLUSTER),-cluster "$$(realpath -- "$(CLUSTER)")",-guest "$$guest")
node:
	@$(if $(CLUSTER),,guest=$$(hack/install-guest.sh) || exit;) \
	go test -C test -tags realnode -count 1 -timeout 28m -v -run '$(value RUN)' ./node \
		$(node-target) $(if $(IMAGE),-image "$(IMAGE)") $(if $(RECORD),-record)

# examples/sparksubmit with the real spark-submit. The first run downloads about 700 MB.
spark:
	@$(with-kubernetes); submit=$$(hack/install-spark.sh) || exit; \
	go test -C test -tags realspark -count 1 -timeout 20m -v -run RealSparkSubmit ./spark -spark-submit "$$submit"

# Random histories under faults, and the heap after 100,000 jobs. The seeds are new unless SEED is set.
HISTORIES ?= 100000
JOBS ?= 100000
ifndef SEED
SEED := $(shell od -An -N5 -tu8 /dev/urandom | tr -d ' ')
endif
soak:
	@echo "The first seed is $(SEED)."
	go test -count 1 -timeout 2h -v -run 'Histories|Heap' ./internal/test/simulation -histories $(HISTORIES) -seed $(SEED) -jobs $(JOBS)

# Removes each safeguard in turn, and fails unless the simulation notices.
safeguards:
	go run ./hack/safeguards

# Prints the table of docs/performance.md. ROWS selects rows, as in ROWS=10,11.
ROWS :=
bench:
	@$(with-kubernetes); cd test && go run ./bench -rows "$(ROWS)"

# make apidiff BASE=<commit>
apidiff:
	@hack/apidiff.sh "$$BASE"
