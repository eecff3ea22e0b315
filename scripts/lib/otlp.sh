# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# OpenTelemetry's schema as Python modules, for the test of "sketch export".

otlp_modules=$cache/otlp

compile_otlp_schema()
{
	apt_open "$(recent_suite)" amd64
	apt_unpack opentelemetry-proto
	protoc -I usr/include --python_out=. \
		usr/include/opentelemetry/proto/{common,resource,trace,collector/trace}/v1/*.proto
}

need_otlp_schema()
{
	need_listed <(echo protobuf-compiler python3-protobuf)
	cached "${otlp_modules##*/}" compile_otlp_schema
}
