// The callbacks that ns-3 makes for every packet and message. Everything else is in network.py.

namespace tebench {
using namespace ns3;

int64_t Now() { return Simulator::Now().GetNanoSeconds(); }

class Recorder {
 public:
  static constexpr int64_t kInFlight = -1, kDropped = -2;

  // Six numbers a packet: send time, receive time or fate, size, payload, connection, sequence number.
  std::vector<int64_t> packets;
  // Three numbers each time that a receiver reads: connection, time, bytes read so far.
  std::vector<int64_t> reads;

  // The arrays belong to the caller, and hold the messages of every connection end to end.
  Recorder(const int64_t* created, const int64_t* size, int64_t* accepted, uint16_t firstPort)
      : created_(created), size_(size), accepted_(accepted), firstPort_(firstPort) {}

  void WatchSender(Ptr<NetDevice> device) {
    device->TraceConnectWithoutContext("MacTx", MakeCallback(&Recorder::Sent, this));
    WatchQueue(device);
  }

  void WatchQueue(Ptr<NetDevice> device) {
    device->TraceConnectWithoutContext("MacTxDrop", MakeCallback(&Recorder::Dropped, this));
  }

  void WatchReceiver(Ptr<NetDevice> device) {
    device->TraceConnectWithoutContext("MacRx", MakeCallback(&Recorder::Received, this));
  }

  // Connection n uses port firstPort + n, and sends messages [first, end).
  void Connect(Ptr<Node> sender, Ptr<Node> receiver, Ipv4Address address, int64_t opened, int64_t first,
               int64_t end) {
    int64_t connection = bytesRead_.size();
    bytesRead_.push_back(0);
    InetSocketAddress remote(address, firstPort_ + connection);
    Ptr<Socket> listener = Socket::CreateSocket(receiver, TcpSocketFactory::GetTypeId());
    listener->Bind(remote);
    listener->Listen();
    listener->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                                MakeCallback(&Recorder::Accepted, this).Bind(connection));
    Simulator::ScheduleWithContext(sender->GetId(), NanoSeconds(opened), [=] {
      Ptr<Socket> socket = Socket::CreateSocket(sender, TcpSocketFactory::GetTypeId());
      socket->Connect(remote);
      SendLater(socket, first, end);
    });
  }

 private:
  void SendLater(Ptr<Socket> socket, int64_t message, int64_t end) {
    if (message == end) return;
    Simulator::Schedule(NanoSeconds(created_[message] - Now()), [=] {
      accepted_[message] = socket->Send(Create<Packet>(size_[message])) >= 0;
      SendLater(socket, message + 1, end);
    });
  }

  void Accepted(int64_t connection, Ptr<Socket> socket, const Address&) {
    socket->SetRecvCallback(MakeCallback(&Recorder::Read, this).Bind(connection));
  }

  void Read(int64_t connection, Ptr<Socket> socket) {
    while (Ptr<Packet> data = socket->Recv()) {
      if (data->GetSize() == 0) break;
      bytesRead_[connection] += data->GetSize();
    }
    reads.insert(reads.end(), {connection, Now(), bytesRead_[connection]});
  }

  void Sent(Ptr<const Packet> packet) {
    Ptr<Packet> copy = packet->Copy();
    PppHeader link;
    Ipv4Header ip;
    TcpHeader tcp;
    copy->RemoveHeader(link);
    copy->RemoveHeader(ip);
    copy->RemoveHeader(tcp);
    if (copy->GetSize() == 0) return;
    // Segments of one message share their packet id, so each carries its row in a tag.
    packet->AddPacketTag(FlowIdTag(packets.size() / 6));
    int64_t connection = tcp.GetDestinationPort() - firstPort_;
    int64_t sequence = tcp.GetSequenceNumber().GetValue();
    packets.insert(packets.end(), {Now(), kInFlight, packet->GetSize(), copy->GetSize(), connection, sequence});
  }

  void Dropped(Ptr<const Packet> packet) { Settle(packet, kDropped); }

  void Received(Ptr<const Packet> packet) { Settle(packet, Now()); }

  void Settle(Ptr<const Packet> packet, int64_t fate) {
    FlowIdTag row;
    if (packet->PeekPacketTag(row)) packets[6 * size_t(row.GetFlowId()) + 1] = fate;
  }

  const int64_t *created_, *size_;
  int64_t* accepted_;
  uint16_t firstPort_;
  std::vector<int64_t> bytesRead_;
};

}  // namespace tebench
