#include "common/formats/containers/pickle/machine.h"

#include <deque>
#include <vector>

#include "common/base/error.h"
#include "common/formats/containers/pickle/literals.h"
#include "common/formats/containers/pickle/opcode.h"

namespace pdconv::pickle {
namespace {

constexpr uint64_t kMaxOpcodes = 64'000'000;
constexpr uint64_t kOpcodesPerCheck = 1 << 16;
constexpr int kNewestProtocol = 5;

class Machine {
 public:
  Machine(ByteReader& reader, Heap& heap, const Resolver& resolve)
      : reader_(reader), heap_(heap), resolve_(resolve), literals_(reader, heap) {}

  Value Run(const Inputs& inputs) {
    for (;;) {
      const auto opcode = static_cast<Opcode>(reader_.Read<uint8_t>());
      if (opcode == Opcode::kStop) return {heap_, Pop()};
      if (++opcodes_ > kMaxOpcodes) {
        Refuse("its pickle passes the limit of {} opcodes; save the weights alone", kMaxOpcodes);
      }
      if (opcodes_ % kOpcodesPerCheck == 0) inputs.CheckCancelled();
      Step(opcode);
    }
  }

 private:
  // Marks an unused slot of the memo. No real word has both tag bits set.
  static constexpr Word kUnset = ~Word{0};

  void Step(Opcode opcode) {
    using enum Opcode;
    // clang-format off
    switch (opcode) {
      case kProto: return CheckProtocol(reader_.Read<uint8_t>());
      case kFrame: return reader_.Skip(sizeof(uint64_t));
      case kReadOnlyBuffer: return;
      case kNextBuffer: RefuseOutsideBuffer();

      case kMark: return marks_.push_back(stack_.size());
      case kPop: return PopItemOrMark();
      case kPopMark: return stack_.resize(PopMark());
      case kDup: return Push(stack_[Last(1)]);

      case kPut: return Put(literals_.IndexLine());
      case kBinPut: return Put(reader_.Read<uint8_t>());
      case kLongBinPut: return Put(reader_.Read<uint32_t>());
      case kMemoize: return Put(memo_.size());
      case kGet: return Get(literals_.IndexLine());
      case kBinGet: return Get(reader_.Read<uint8_t>());
      case kLongBinGet: return Get(reader_.Read<uint32_t>());

      case kNone: return Push(Heap::kNone);
      case kNewTrue: return Push(Heap::kTrue);
      case kNewFalse: return Push(Heap::kFalse);
      case kInt: case kLong: return Push(literals_.IntLine());
      case kBinInt: return Push(heap_.NewInt(reader_.Read<int32_t>()));
      case kBinInt1: return Push(heap_.NewInt(reader_.Read<uint8_t>()));
      case kBinInt2: return Push(heap_.NewInt(reader_.Read<uint16_t>()));
      case kLong1: return Push(literals_.Long(reader_.Read<uint8_t>()));
      case kLong4: return Push(literals_.Long(reader_.Read<uint32_t>()));
      case kFloat: return Push(literals_.FloatLine());
      case kBinFloat: return Push(literals_.Float(sizeof(double)));

      case kString: return Push(literals_.BytesLine());
      case kShortBinString:
      case kShortBinBytes: return Push(literals_.Counted<uint8_t>(Kind::kBytes));
      case kBinString:
      case kBinBytes: return Push(literals_.Counted<uint32_t>(Kind::kBytes));
      case kBinBytes8:
      case kByteArray8: return Push(literals_.Counted<uint64_t>(Kind::kBytes));
      case kUnicode: return Push(literals_.TextLine());
      case kShortBinUnicode: return Push(literals_.Counted<uint8_t>(Kind::kText));
      case kBinUnicode: return Push(literals_.Counted<uint32_t>(Kind::kText));
      case kBinUnicode8: return Push(literals_.Counted<uint64_t>(Kind::kText));

      case kEmptyTuple: return Push(Heap::kEmptyTuple);
      case kTuple1: return Push(PopTuple(Last(1)));
      case kTuple2: return Push(PopTuple(Last(2)));
      case kTuple3: return Push(PopTuple(Last(3)));
      case kTuple: case kFrozenSet: return Push(PopTuple(PopMark()));
      case kEmptyList: case kEmptySet: return Push(heap_.NewContainer(Kind::kList));
      case kEmptyDict: return Push(heap_.NewContainer(Kind::kDict));
      case kList: return Add(&Heap::AddItems, InsertAtMark(Kind::kList));
      case kDict: return Add(&Heap::AddPairs, InsertAtMark(Kind::kDict));
      case kAppend: return Add(&Heap::AddItems, Last(1));
      case kAppends: case kAddItems: return Add(&Heap::AddItems, PopMark());
      case kSetItem: return Add(&Heap::AddPairs, Last(2));
      case kSetItems: return Add(&Heap::AddPairs, PopMark());

      case kGlobal: return Push(ReadGlobal());
      case kStackGlobal: return StackGlobal();
      case kExt1: return Extension(1);
      case kExt2: return Extension(2);
      case kExt4: return Extension(4);
      case kReduce: case kNewObj: return Reduce();
      case kNewObjEx: Pop(); return Reduce();
      case kInst: return Instance();
      case kObj: return Object();
      case kBuild: return Build();
      case kPersId: return Persistent(literals_.NameLine());
      case kBinPersId: return Persistent(Pop());
      default: RefusePickle(reader_, "has an unknown opcode");
    }
    // clang-format on
  }

  static void CheckProtocol(int protocol) {
    if (protocol > kNewestProtocol) {
      Refuse("its pickle has protocol {}; save it again with protocol {} or lower", protocol,
             kNewestProtocol);
    }
  }

  [[noreturn]] static void RefuseOutsideBuffer() {
    Refuse("its pickle keeps its data outside the file; save it again without buffer_callback");
  }

  void Push(Word word) { stack_.push_back(word); }

  // Returns the index at which the last `count` words of the stack start.
  size_t Last(size_t count) const {
    const size_t floor = marks_.empty() ? 0 : marks_.back();
    if (stack_.size() < floor + count) RefusePickle(reader_, "takes from an empty stack");
    return stack_.size() - count;
  }

  Word Pop() {
    const Word word = stack_[Last(1)];
    stack_.pop_back();
    return word;
  }

  size_t PopMark() {
    if (marks_.empty()) RefusePickle(reader_, "lacks a mark");
    const size_t start = marks_.back();
    marks_.pop_back();
    return start;
  }

  void PopItemOrMark() {
    if (!marks_.empty() && marks_.back() == stack_.size()) {
      PopMark();
    } else {
      Pop();
    }
  }

  Word PopTuple(size_t start) {
    const Word tuple = heap_.NewTuple(std::span(stack_).subspan(start));
    stack_.resize(start);
    return tuple;
  }

  // Puts a new container in place of the mark, and returns where its contents start.
  size_t InsertAtMark(Kind kind) {
    const size_t start = PopMark();
    stack_.insert(stack_.begin() + static_cast<ptrdiff_t>(start), heap_.NewContainer(kind));
    return start + 1;
  }

  // Moves the words from `start` on into the container below them.
  void Add(void (Heap::*add)(Word, std::span<const Word>), size_t start) {
    const size_t target = Last(stack_.size() - start + 1);
    (heap_.*add)(stack_[target], std::span(stack_).subspan(start));
    stack_.resize(start);
  }

  void Put(uint64_t index) {
    const Word word = stack_[Last(1)];
    if (index == memo_.size()) return memo_.push_back(word);
    // Picklers number objects in order, so a real index is never far past the number of opcodes so
    // far. Refusing others keeps a tiny pickle from making a huge memo.
    if (index > opcodes_ + UINT8_MAX) RefusePickle(reader_, "has a memo index out of range");
    if (index > memo_.size()) memo_.resize(index + 1, kUnset);
    memo_[index] = word;
  }

  void Get(uint64_t index) {
    if (index >= memo_.size() || memo_[index] == kUnset) {
      RefusePickle(reader_, "refers to an object that it never stored");
    }
    Push(memo_[index]);
  }

  Word ReadGlobal() {
    const Word module = literals_.NameLine();
    return heap_.NewRecord(Kind::kGlobal, {module, literals_.NameLine()});
  }

  void StackGlobal() {
    const Word name = Pop();
    Push(heap_.NewRecord(Kind::kGlobal, {Pop(), name}));
  }

  // Pushes a class that the pickle names only by a number in its writer's extension registry.
  void Extension(uint64_t code_bytes) {
    reader_.Skip(code_bytes);
    Push(heap_.NewRecord(Kind::kGlobal, {Heap::kNone, Heap::kNone}));
  }

  void Call(Word callable, Word args) { Push(heap_.NewRecord(Kind::kObject, {callable, args})); }

  void Reduce() {
    const Value args(heap_, Pop());
    const Value callable(heap_, Pop());
    if (args.size() != 3 || callable.name() != "_reconstructor") {
      return Call(callable.word(), args.word());
    }
    // Protocols 0 and 1 make an instance by _reconstructor(class, base, contents).
    const Word contents = args[2].word();
    Call(args[0].word(), heap_.NewTuple(std::span(&contents, contents == Heap::kNone ? 0 : 1)));
  }

  void Instance() {
    const Word callable = ReadGlobal();
    Call(callable, PopTuple(PopMark()));
  }

  void Object() {
    const size_t start = PopMark();
    if (start == stack_.size()) RefusePickle(reader_, "has an object without a class");
    const Word args = PopTuple(start + 1);
    Call(Pop(), args);
  }

  void Build() {
    const Word state = Pop();
    heap_.SetState(stack_[Last(1)], state);
  }

  void Persistent(Word id) {
    const std::optional<Value> resolved = resolve_ ? resolve_({heap_, id}) : std::nullopt;
    Push(resolved ? resolved->word() : heap_.NewRecord(Kind::kPersistent, {id}));
  }

  ByteReader& reader_;
  Heap& heap_;
  const Resolver& resolve_;
  Literals literals_;
  std::vector<Word> stack_;
  std::vector<size_t> marks_;
  std::deque<Word> memo_;
  uint64_t opcodes_ = 0;
};

}  // namespace

Value Load(ByteReader& reader, Heap& heap, const Inputs& inputs, const Resolver& resolve) {
  return Machine(reader, heap, resolve).Run(inputs);
}

}  // namespace pdconv::pickle
