#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# make-chain.sh FOLDER: a test root in the shape of Milan's, with RSA-PSS and
# AMD's extensions. It writes ark.pem, ask.pem and vcek.pem, and vcek.key: the
# P-384 scalar, 48 bytes, big-endian. The chip's id is 64 bytes of 0x5a, and its
# TCB is test:bootloader=3,tee=0,snp=8,microcode=115.
set -euo pipefail

AMD=1.3.6.1.4.1.3704.1
CA=(-addext "basicConstraints=critical,CA:TRUE" -addext "keyUsage=keyCertSign")
mkdir -p "$1"
cd "$1"
trap 'rm -f ./*.private' EXIT

# certify NAME OPTION...
certify() {
	openssl req -config /dev/null -x509 -key "$1.private" -out "$1.pem" \
		-subj "/CN=dm-sealed test $1" -days 3650 -sha384 \
		-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:48 "${@:2}"
}

openssl genrsa -out ark.private 2048
openssl genrsa -out ask.private 2048
openssl ecparam -name secp384r1 -genkey -noout -out vcek.private
certify ark "${CA[@]}"
certify ask -CA ark.pem -CAkey ark.private "${CA[@]}"
certify vcek -CA ask.pem -CAkey ask.private \
	-addext $AMD.3.1=ASN1:INTEGER:3 -addext $AMD.3.2=ASN1:INTEGER:0 \
	-addext $AMD.3.3=ASN1:INTEGER:8 -addext $AMD.3.8=ASN1:INTEGER:115 \
	-addext "$AMD.4=DER:$(printf '5a%.0s' {1..64})"
# In SEC 1's structure the scalar follows 8 bytes of headers.
openssl ec -in vcek.private -outform DER 2>/dev/null |
	dd of=vcek.key bs=1 skip=8 count=48 status=none
