#!/bin/sh
# Prints a line for each event. Needs mosquitto-clients and jq.
# Usage: events.sh [mosquitto_sub's options, such as -h HOST]
mosquitto_sub "$@" -q 1 -t 'pidetect/+/event' |
    jq --unbuffered --raw-output '[(.time | floor | todate), .camera, .type, .zone // "-"] | @tsv'
