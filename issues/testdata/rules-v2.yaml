# Version 2 of the rule format, with every field that it adds. This file must always be read as it is today.
version: 2
rules:
- name: warnings-while-pending
  source: event
  eventType: Warning
  phases: [Pending]
  action: retry
  grace: 10m
- name: helpers-may-retry
  source: exit
  containerPattern: fetch-.*|upload
  action: retry
- name: never-ran
  source: pod
  phases: [Pending, Unknown]
  action: fail
  grace: 1h
