# SPDX-License-Identifier: GPL-2.0-or-later

TEST_PACKAGES += python3 python3-cryptography swtpm etcd-server etcd-client \
	openssl libcmocka-dev

ANCHOR_TESTS := $(BUILD)/tests/anchor
ANCHOR_CLIENT_SOURCES := userspace/anchor/admin.c $(REGISTER_SOURCES) \
	$(COMMON_SOURCES) $(CRYPTO_SOURCES) $(RANDOM_SOURCES) \
	$(addprefix userspace/platform/,keyfile.c link.c socket.c)

$(eval $(call program,$(ANCHOR_TESTS)/sealed-anchord,asan,\
	$(ANCHORD_SOURCES) tests/anchor/faults.c,$(ANCHORD_LIBS)))
$(eval $(call program,$(ANCHOR_TESTS)/proofs,asan,tests/anchor/test_proofs.c \
	$(ANCHOR_CLIENT_SOURCES),-lcmocka -luuid $(CRYPTO_LIBS)))

.PHONY: anchor-test-programs suite-anchor suite-anchor-faults suite-anchor-etcd \
	suite-anchor-vm soak-anchor
anchor-test-programs: $(BUILD)/bin/sealed-anchorctl $(BUILD)/bin/sealedctl \
	$(addprefix $(ANCHOR_TESTS)/,sealed-anchord proofs)
TEST_PROGRAMS += anchor-test-programs

SUITES += anchor anchor-faults anchor-etcd anchor-vm
suite-anchor: anchor-test-programs
	@$(ANCHOR_TESTS)/proofs
	@tests/anchor/run.py conformance formats service backups damage status \
		strangers tokens retries cargo

suite-anchor-faults: anchor-test-programs
	@tests/anchor/run.py tpm etcd chaos

NEWER_ETCD := $(BUILD)/etcd-debian13
$(NEWER_ETCD)/usr/bin/etcd:
	@tests/anchor/fetch-etcd.sh $(NEWER_ETCD)

# $(call with-newer-etcd,CASES)
with-newer-etcd = PATH="$(abspath $(NEWER_ETCD))/usr/bin:$$PATH" tests/anchor/run.py $(1)

suite-anchor-etcd: anchor-test-programs $(NEWER_ETCD)/usr/bin/etcd
	@$(call with-newer-etcd,conformance.Etcd damage.Etcd etcd.Gateway \
		 etcd.OldCopy.test_stale_read)

suite-anchor-vm: anchor-test-programs $(BUILD)/bin/sealedctl vm-6.12
	@tests/anchor/run.py guest

SOAKS += anchor
soak-anchor: anchor-test-programs $(NEWER_ETCD)/usr/bin/etcd
	@ANCHOR_ROUNDS=30 tests/anchor/run.py tpm chaos
	@$(call with-newer-etcd,formats.Etcd etcd chaos.Etcd)
