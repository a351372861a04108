// The socket of the rig's CSI driver. It passes each gRPC call of the sidecars on to the rig as JSON, so that the
// driver's behaviour and its ledger stay in the test process.
//
// Usage: csi-plugin SOCKET URL
package main

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

func main() {
	listener, err := net.Listen("unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(grpc.NewServer(grpc.UnknownServiceHandler(forward)).Serve(listener))
}

func forward(_ any, stream grpc.ServerStream) error {
	fullName, _ := grpc.MethodFromServerStream(stream) // such as /csi.v1.Controller/CreateVolume
	serviceName, methodName := path.Ext(path.Dir(fullName))[1:], path.Base(fullName)
	services := (&csi.Volume{}).ProtoReflect().Descriptor().ParentFile().Services()
	method := services.ByName(protoreflect.Name(serviceName)).Methods().ByName(protoreflect.Name(methodName))
	request, response := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	body := bytes.NewBufferString(protojson.Format(request))
	answer, err := http.Post(os.Args[2]+"/"+methodName, "application/json", body)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	switch {
	case err != nil:
		return status.Error(codes.Unavailable, err.Error())
	case answer.StatusCode == http.StatusNotFound:
		return status.Error(codes.Unimplemented, methodName)
	case answer.StatusCode != http.StatusOK:
		return status.Error(codes.Internal, string(text))
	}
	if err := protojson.Unmarshal(text, response); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return stream.SendMsg(response)
}
