------------------------------- MODULE Worker -------------------------------
(* One request, whose run makes one external call, and workers that compete   *)
(* for it. No step of a worker is ever forced, so it may freeze between any   *)
(* two and thaw at any time. It may also die. Mailbox.tla has the rest of the *)
(* queue.                                                                     *)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Workers,
    MaxDeliveries,   \* bounds the model, and not the code
    Fences,          \* FALSE lets the store take any append
    JournalsIntent,  \* FALSE has a worker act without journalling its intent
    KeepsDoubt,      \* FALSE runs a call again that has an intent and no result
    ChecksJournal    \* FALSE has a worker that is fenced out take its run for finished

VARIABLES
    message,    \* "pending", "leased" or "deleted"
    deliveries,
    receipt,    \* the current one, or 0
    attempts,
    journal,    \* the kinds of its records
    epoch,      \* 0 until the run is created
    isHeld,
    worker,
    effects     \* how often the outside world has been acted on

queue == <<message, deliveries, receipt, attempts>>
store == <<journal, epoch, isHeld>>

\* `at` is its next step, and `length` the number of records that it believes the journal has.
Idle == [at |-> "idle", receipt |-> 0, mayTakeOver |-> FALSE, epoch |-> 0, length |-> 0]
Has(kind) == \E i \in 1..Len(journal) : journal[i] = kind
GoTo(w, step) == worker' = [worker EXCEPT ![w].at = step]
\* It has no more to do with the store.
Leave(w, step) == worker' = [worker EXCEPT ![w] = [Idle EXCEPT !.at = step, !.receipt = worker[w].receipt]]
HasReceipt(w) == receipt # 0 /\ worker[w].receipt = receipt

Init ==
    /\ message = "pending" /\ deliveries = 0 /\ receipt = 0 /\ attempts = 0
    /\ journal = <<>> /\ epoch = 0 /\ isHeld = FALSE
    /\ worker = [w \in Workers |-> Idle]
    /\ effects = 0

(* The queue *)

\* On a first attempt the run's holder is no lapsed worker, but someone to wait for.
Receive(w) ==
    /\ worker[w].at = "idle" /\ message = "pending" /\ deliveries < MaxDeliveries
    /\ message' = "leased"
    /\ deliveries' = deliveries + 1
    /\ receipt' = deliveries + 1
    /\ attempts' = attempts + 1
    /\ worker' = [worker EXCEPT ![w] =
           [Idle EXCEPT !.at = "claim", !.receipt = deliveries + 1, !.mayTakeOver = (attempts > 0)]]
    /\ UNCHANGED <<store, effects>>

Lapse ==
    /\ message = "leased"
    /\ message' = "pending"
    /\ UNCHANGED <<deliveries, receipt, attempts, store, worker, effects>>

\* An extension succeeds only with the current receipt. The lease may be lost again at once.
Confirm(w) ==
    /\ worker[w].at = "confirm"
    /\ IF HasReceipt(w)
       THEN message' = "leased" /\ GoTo(w, "take over")
       ELSE message' = message /\ Leave(w, "hand back")
    /\ UNCHANGED <<deliveries, receipt, attempts, store, effects>>

\* Work that has got on becomes the only attempt.
Renew(w) ==
    /\ worker[w].length > 0 /\ HasReceipt(w)
    /\ message' = "leased"
    /\ attempts' = 1
    /\ UNCHANGED <<deliveries, receipt, store, worker, effects>>

\* Handing back is a release, which takes the attempt back, or a nack, which does not.
Settle(w) ==
    /\ worker[w].at \in {"ack", "hand back"}
    /\ worker' = [worker EXCEPT ![w] = Idle]
    /\ IF HasReceipt(w)
       THEN /\ message' = (IF worker[w].at = "ack" THEN "deleted" ELSE "pending")
            /\ receipt' = 0
            /\ attempts' \in {attempts - 1, attempts}
       ELSE UNCHANGED <<message, receipt, attempts>>
    /\ UNCHANGED <<deliveries, store, effects>>

(* The journal *)

\* Begins an epoch. The run is created if there is none.
Hold(w) ==
    /\ epoch' = epoch + 1
    /\ isHeld' = TRUE
    /\ journal' = IF epoch = 0 THEN <<"start">> ELSE journal
    /\ worker' = [worker EXCEPT ![w].at = "read", ![w].epoch = epoch + 1, ![w].mayTakeOver = FALSE]

Claim(w) ==
    /\ worker[w].at = "claim"
    /\ IF ~isHeld THEN Hold(w)
       ELSE /\ GoTo(w, IF worker[w].mayTakeOver THEN "confirm" ELSE "hand back")
            /\ UNCHANGED store
    /\ UNCHANGED <<queue, effects>>

\* Nothing here looks at the lease, so a stale worker can fence out the rightful one.
TakeOver(w) == worker[w].at = "take over" /\ Hold(w) /\ UNCHANGED <<queue, effects>>

\* An intent without a result is in doubt: it gets a result that says so, and is not run again.
Read(w) ==
    /\ worker[w].at = "read"
    /\ LET step == CASE Has("end") -> "let go"
                     [] Has("result") -> "end"
                     [] Has("intent") /\ KeepsDoubt -> "result"
                     [] OTHER -> IF JournalsIntent THEN "intent" ELSE "effect"
       IN worker' = [worker EXCEPT ![w].at = step, ![w].length = Len(journal)]
    /\ UNCHANGED <<queue, store, effects>>

CanAppend(w) ==
    /\ worker[w].at \in {"intent", "result", "end"}
    /\ (Fences => worker[w].epoch = epoch /\ worker[w].length = Len(journal))

Write(w, kind, next) ==
    /\ worker[w].at = kind
    /\ IF CanAppend(w)
       THEN /\ journal' = Append(journal, kind)
            /\ worker' = [worker EXCEPT ![w].at = next, ![w].length = Len(journal) + 1]
       ELSE /\ journal' = journal
            /\ Leave(w, IF Has("end") \/ ~ChecksJournal THEN "ack" ELSE "hand back")
    /\ UNCHANGED <<queue, epoch, isHeld, effects>>

\* The outside world checks no epoch.
Effect(w) ==
    /\ worker[w].at = "effect"
    /\ effects' = effects + 1
    /\ GoTo(w, "result")
    /\ UNCHANGED <<queue, store>>

LetGo(w) ==
    /\ worker[w].at = "let go"
    /\ isHeld' = (isHeld /\ worker[w].epoch # epoch)
    /\ Leave(w, "ack")
    /\ UNCHANGED <<queue, journal, epoch, effects>>

\* It dies, or gives up. The store may notice, or its hold may stay, as a frozen worker's does.
Die(w) ==
    /\ worker[w].at # "idle"
    /\ worker' = [worker EXCEPT ![w] = Idle]
    /\ isHeld' \in {isHeld, isHeld /\ worker[w].epoch # epoch}
    /\ UNCHANGED <<queue, journal, epoch, effects>>

Next ==
    \/ Lapse
    \/ \E w \in Workers :
        \/ Receive(w) \/ Claim(w) \/ Confirm(w) \/ TakeOver(w) \/ Read(w)
        \/ Write(w, "intent", "effect") \/ Effect(w)
        \/ Write(w, "result", "end") \/ Write(w, "end", "let go")
        \/ Renew(w) \/ LetGo(w) \/ Settle(w) \/ Die(w)

-----------------------------------------------------------------------------
OneWriter == Cardinality({w \in Workers : CanAppend(w)}) <= 1

EffectAtMostOnce == effects <= 1

AckAfterResult == message = "deleted" => Has("end")
=============================================================================
