"""A LINE script with only its import changed: web requests and batch jobs that share two servers."""

from pyline import *

model = Network("shop")
source, sink = Source(model, "Source"), Sink(model, "Sink")
terminals = Delay(model, "Terminals")
cpu = Queue(model, "CPU", SchedStrategy.PS)
disks = Queue(model, "Disks", SchedStrategy.HOL)
disks.setNumberOfServers(2)

web = OpenClass(model, "Web", 0)
batch = ClosedClass(model, "Batch", 3, terminals, 1)

source.setArrival(web, Exp(2))
terminals.setService(batch, Exp.fitMean(2))
cpu.setService(web, Erlang.fitMeanAndOrder(0.1, 2))
cpu.setService(batch, HyperExp.fitMeanAndSCV(0.3, 4))
disks.setService(web, Exp(5))
disks.setService(batch, Exp(2))

P = model.initRoutingMatrix()
P.set(web, web, source, cpu, 1.0)
P.set(web, web, cpu, disks, 0.4)
P.set(web, web, cpu, sink, 0.6)
P.set(web, web, disks, cpu, 1.0)
P.set(batch, batch, Network.serialRouting(terminals, cpu, disks))
model.link(P)

print(SSA(model, method="nrm", samples=2_000_000, seed=1).getAvgTable())
