"""The former names of `WaitingCall` and `WaitingCalls`, until pfc.approvals imports those from pfc.policy.approvals."""

from pfc.policy.approvals import WaitingCall, WaitingCalls

Docket = WaitingCall
Dockets = WaitingCalls
