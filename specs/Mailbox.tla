------------------------------ MODULE Mailbox ------------------------------
(* Delivery, leases and receipts in one queue. There is no clock: a lease, a *)
(* delay or a parking may run out at any step.                               *)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Messages,
    Receivers,
    MaxDeliveries,  \* for each message; it bounds the model, and not the code
    ChecksReceipts  \* FALSE lets any receipt settle a message

VARIABLES
    pending,    \* the messages that are due, in order
    inFlight,   \* those that are leased
    aside,      \* those that are delayed, parked or dead
    deleted,
    bodies,     \* the messages whose body is stored
    deliveries, \* the broker's count for each message
    receipt,    \* each message's current receipt, or 0
    held,       \* each receiver's delivery, if it has one
    \* The rest is history, which only the invariants read.
    sent,
    given,      \* each message's deliveries, in order
    misuse      \* whether a receipt has settled a delivery that was not its own

Nothing == [message |-> "", receipt |-> 0]
Due == {pending[i] : i \in 1..Len(pending)}
Live == Due \cup inFlight \cup aside
Without(m) == SelectSeq(pending, LAMBDA other : other # m)

Init ==
    /\ pending = <<>> /\ inFlight = {} /\ aside = {} /\ deleted = {} /\ bodies = {}
    /\ deliveries = [m \in Messages |-> 0]
    /\ receipt = [m \in Messages |-> 0]
    /\ held = [r \in Receivers |-> Nothing]
    /\ sent = {} /\ given = [m \in Messages |-> <<>>] /\ misuse = FALSE

\* Sending an id that the queue has does nothing.
Send(m) ==
    /\ m \notin bodies /\ m \notin deleted
    /\ pending' = Append(pending, m)
    /\ bodies' = bodies \cup {m}
    /\ sent' = sent \cup {m}
    /\ UNCHANGED <<inFlight, aside, deleted, deliveries, receipt, held, given, misuse>>

\* The receiver drops whatever it had, as one does that has died and come back. A receipt is only
\* ever compared with those of its message, so the count of deliveries serves as a fresh one.
Receive(r) ==
    /\ pending # <<>>
    /\ LET m == Head(pending)
           count == deliveries[m] + 1
       IN /\ Len(given[m]) < MaxDeliveries
          /\ pending' = Tail(pending)
          /\ inFlight' = inFlight \cup {m}
          /\ deliveries' = [deliveries EXCEPT ![m] = count]
          /\ receipt' = [receipt EXCEPT ![m] = count]
          /\ held' = [held EXCEPT ![r] = [message |-> m, receipt |-> count]]
          /\ given' = [given EXCEPT ![m] = Append(@, [count |-> count, receipt |-> count])]
    /\ UNCHANGED <<aside, deleted, bodies, sent, misuse>>

\* A lease, delay or parking runs out, or the message is woken or redriven. A receipt stays good.
FallDue(m) ==
    /\ m \in inFlight \cup aside
    /\ pending' = Append(pending, m)
    /\ inFlight' = inFlight \ {m}
    /\ aside' = aside \ {m}
    /\ UNCHANGED <<deleted, bodies, deliveries, receipt, held, sent, given, misuse>>

\* "aside" stands for nack, release, park and bury.
Settle(r, action) ==
    LET m == held[r].message
    IN /\ m \in bodies
       /\ (ChecksReceipts => held[r].receipt = receipt[m])
       /\ pending' = Without(m)
       /\ inFlight' = IF action = "extend" THEN inFlight \cup {m} ELSE inFlight \ {m}
       /\ aside' = IF action = "aside" THEN aside \cup {m} ELSE aside \ {m}
       /\ deleted' = IF action = "ack" THEN deleted \cup {m} ELSE deleted
       /\ bodies' = IF action = "ack" THEN bodies \ {m} ELSE bodies
       /\ receipt' = IF action = "extend" THEN receipt ELSE [receipt EXCEPT ![m] = 0]
       /\ held' = IF action = "extend" THEN held ELSE [held EXCEPT ![r] = Nothing]
       /\ misuse' = (misuse \/ held[r].receipt # given[m][Len(given[m])].receipt)
       /\ UNCHANGED <<deliveries, sent, given>>

Next ==
    \/ \E m \in Messages : Send(m) \/ FallDue(m)
    \/ \E r \in Receivers : Receive(r)
    \/ \E r \in Receivers, action \in {"ack", "extend", "aside"} : Settle(r, action)

-----------------------------------------------------------------------------
\* A message that was sent is in exactly one place.
OneState ==
    /\ Live \cup deleted = sent
    /\ Cardinality(Due) + Cardinality(inFlight) + Cardinality(aside) + Cardinality(deleted)
           = Cardinality(sent)

\* Only the latest delivery's receipt settles a message, and a leased message has that receipt.
ReceiptIsCurrent ==
    /\ ~misuse
    /\ \A m \in inFlight : receipt[m] = given[m][Len(given[m])].receipt

DeliveriesRise ==
    \A m \in Messages : \A i, j \in 1..Len(given[m]) : i < j => given[m][i].count < given[m][j].count

\* The count outlasts every way back into the queue.
DeliveriesSurvive == \A m \in Live : deliveries[m] = Len(given[m])

NoOrphanedBody == bodies \subseteq Live

FreshReceipts ==
    \A m \in Messages : Cardinality({given[m][i].receipt : i \in 1..Len(given[m])}) = Len(given[m])

NoDuplicatePending == Cardinality(Due) = Len(pending)

EveryMessageHasBody == Live \subseteq bodies
=============================================================================
